# What `make lint` checks the web page's scripts with.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - eslint=9.39.2
  - nodejs=22
