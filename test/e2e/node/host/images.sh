# shellcheck shell=bash disable=SC2154  # hack/test-node.sh sets `cache` and `suite`, and sources this.
# The images that a node would otherwise pull. Each becomes a file in $cache/images.

# new_root prints an empty folder for an image's files.
new_root() {
  rm -rf "$cache/root"
  mkdir -p "$cache/root" "$cache/images"
  echo "$cache/root"
}

# pack NAME:TAG CONFIG
pack() {
  hack/pack-image.sh "$1" "$cache/root" "$2" "$cache/images/${1%:*}.tar"
}

add_busybox() {
  local applet
  install -D "$(find "$cache/debian" -path '*bin/busybox')" "$1/bin/busybox"
  for applet in $("$1/bin/busybox" --list); do
    [[ $applet == busybox ]] || ln -s busybox "$1/bin/$applet"
  done
  install -d -m 1777 "$1/tmp"
}

add_loader() {
  install -D {,"$1"}/lib64/ld-linux-x86-64.so.2
}

make_base_images() {
  local root
  root=$(new_root)
  add_busybox "$root"
  pack pause:1 '{"Entrypoint":["/bin/sleep","infinity"],"User":"65535"}'
  pack busybox:1 '{"Env":["PATH=/bin"]}'

  root=$(new_root)
  install -D "$env_dir/bin/kube-scheduler" "$root/bin/kube-scheduler"
  add_loader "$root" # It needs no library, but names a loader.
  pack "kube-scheduler:$(kube-scheduler --version | grep -oE 'v[0-9]+\.[0-9]+\.[0-9]+')" '{"Env":["PATH=/bin"]}'
}

make_spark_image() {
  local prefix=$cache/spark root spark manager
  local java=$prefix/lib/jvm
  if [[ ! -d $prefix ]]; then
    echo "Fetching Spark and Java (0.6 GB)" >&2
    manager=$(package_manager)
    # Only for its jars, so without the libraries of PySpark.
    "$manager" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
      --no-deps python=3.11 pyspark=4.1.2 openjdk=17.0.18 libzlib=1.3.2 >&2
  fi
  [[ ! -f $cache/images/spark.tar || -n $(find "$suite"/{spark,host} -newer "$cache/images/spark.tar") ]] ||
    return 0
  spark=$prefix/lib/python3.11/site-packages/pyspark
  root=$(new_root)
  add_busybox "$root"
  add_loader "$root"
  mkdir -p "$root"/{etc,opt/java,opt/spark,usr/bin,usr/lib}
  cp -rL "$java"/{bin,conf,lib,release} "$root/opt/java"
  cp -rL "$spark"/{bin,jars} "$root/opt/spark"
  touch "$root/opt/spark/RELEASE"
  cp "$BASH" "$root/bin/bash"
  ln -s /bin/env "$root/usr/bin/env"
  ldd "$BASH" "$java"/{bin/java,lib/server/libjvm.so} | grep -v libjli | grep -oP '=> \K/\S+' |
    xargs -I {} cp -L {} "$root/usr/lib"
  install "$suite/spark/entrypoint.sh" "$root/opt"
  echo 'spark:x:185:185::/tmp:/bin/sh' >"$root/etc/passwd"
  "$java/bin/javac" -proc:none -cp "$spark/jars/*" -d "$cache/classes" "$suite/spark/Sum.java"
  "$java/bin/jar" --create --file "$root/opt/sum.jar" -C "$cache/classes" .
  pack spark:1 '{"Entrypoint":["/opt/entrypoint.sh"],"User":"185","WorkingDir":"/tmp",
    "Env":["PATH=/bin:/opt/java/bin","JAVA_HOME=/opt/java","SPARK_HOME=/opt/spark","SPARK_SCALA_VERSION=2.13"]}'
  rm -rf "$root"
}

# The sources of the last release, and the image that its own scripts make. In a clone without that
# commit it does nothing, and the cases that need it fail and say so.
make_last_release() {
  local commit source root tools
  commit=$(<"$suite/last-release.txt")
  source=$cache/$commit
  [[ ! -f $cache/images/$commit.tar ]] || return 0
  git cat-file -e "$commit" 2>/dev/null || return 0
  tools=$(unpack_release "$commit" "$source")
  root=$(new_root)
  # Without optimisation, which would take most of the time.
  FAIRLEAD_ENV=$tools "$source/hack/build.sh" build.ninja
  cmake -DCMAKE_BUILD_TYPE=None -DFAIRLEAD_TESTS=OFF "$source/build" >/dev/null
  FAIRLEAD_ENV=$tools "$source/hack/build.sh" fairlead
  FAIRLEAD_ENV=$tools "$source/hack/image-root.sh" "$root" >/dev/null
  hack/pack-image.sh fairlead:last-release "$root" \
    '{"Env":["PATH=/usr/bin"],"User":"65532:65532","Entrypoint":["/usr/bin/fairlead"]}' \
    "$cache/images/$commit.tar"
  rm -rf "$source/build"
}
