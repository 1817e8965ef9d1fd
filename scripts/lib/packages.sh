# shellcheck shell=bash disable=SC2034
# Every system package that the project needs, in the syntax of a Debian dependency. The names hold for
# Debian 12 and later, and for Ubuntu 24.04 and later.

build_packages=(
  ccache
  'cmake (>= 3.25)'
  'g++ (>= 4:12)'
  mold
  ninja-build
  pkg-config

  'libboost-dev (>= 1.81) | libboost1.81-dev'
  libbz2-dev
  libcctz-dev
  libcli11-dev
  libconcurrentqueue-dev
  'libcurl4-openssl-dev | libcurl-dev'
  libfmt-dev
  libicu-dev
  libisal-dev
  liblz4-dev
  liblzma-dev
  libmimalloc-dev
  libpq-dev
  libprotobuf-dev
  libprotoc-dev
  librdkafka-dev
  libre2-dev
  librocksdb-dev
  libsimdjson-dev
  libsnappy-dev
  libsqlite3-dev
  libssl-dev
  libxxhash-dev
  libyaml-cpp-dev
  libzip-dev
  libzstd-dev
  tao-pegtl-dev
  tzdata
  zlib1g-dev
)

packing_packages=(dpkg-dev file)

test_packages=(gdb libcsv-dev libgmock-dev libgtest-dev openssl postgresql procps python3 sqlite3)

install_test_packages=("${packing_packages[@]}" fish git groff-base zsh)

# Ubuntu has Chromium only as a snap, so the tests that need these can be skipped.
viewer_packages=(chromium-headless-shell graphviz)

# For systemd-analyze, which checks the unit in deploy/.
service_packages=(systemd)

java_packages=('default-jdk-headless (>= 2:1.17) | java17-sdk-headless' maven)

python_packages=(python3 python3-venv)

python_build_packages=(python3-dev)

# Ubuntu 24.04 has version 22 of these from LLVM's own apt repository.
lint_packages=(clang-format-19 clang-tidy-22 clang-tools-22 git shellcheck universal-ctags)

sanitizer_packages=(clang-19 libclang-rt-19-dev llvm-19)
