# Everything that builds, checks and runs Fairlead. `make` installs it on first use.
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx=14.4.0
  - sysroot_linux-64=2.28
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  - clang-tools=22.1.0  # From 22 on, clang-tidy skips system headers, and is several times faster.
  - clang-22=22.1.0
  - shellcheck=0.11.0
  # Libraries. spdlog and fmt move together.
  - cpp-httplib=0.43.2
  - openssl=3.6.5
  - rapidjson=1.1.0.post20250205
  - prometheus-cpp=1.3.0
  - yaml-cpp=0.8.0
  - pugixml=1.15
  - cli11=2.7.2
  - spdlog=1.17.0
  - fmt=12.1.0
  - gtest=1.17.0
  - gmock=1.17.0
  # The control plane of the demo and the end-to-end tests
  - kubernetes-server=1.34.3
  - kubernetes-client=1.34.3
  - etcd=3.4.16
  # The tests of the chart and the dashboards
  - kubernetes-helm=4.2.0
  - prometheus=2.34.0
