# shellcheck shell=bash
# Configures and builds the presets of CMakePresets.json.

source scripts/lib/apt.sh
source scripts/lib/cuda.sh
source scripts/lib/output.sh
source scripts/lib/python.sh

# configure PRESET [CMAKE_ARGUMENT...]
configure() {
  local preset=$1 folder=build/$1 cuda_root
  shift
  need_cuda
  cuda_root=$(toolkit_root "$nvcc")
  # CMake's cache survives neither a move nor another toolkit.
  local stamp=$folder/configured-for wanted="$PWD $nvcc $cuda_root"
  if [[ ! -f $stamp || $(<"$stamp") != "$wanted" ]]; then
    rm -rf "$folder/CMakeCache.txt" "$folder/CMakeFiles"
  fi

  local launcher=
  if have ccache; then launcher=ccache; fi
  say "Configuring $folder with $nvcc"
  quietly cmake --preset "$preset" -DCMAKE_CUDA_COMPILER="$nvcc" -DCUDAToolkit_ROOT="$cuda_root" \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$launcher" "$@" || die "CMake could not configure $folder"
  echo "$wanted" >"$stamp"
}

# configure_with_tests PRESET
configure_with_tests() {
  need_test_packages
  need_python_packages tests/requirements.txt
  need_python_packages packaging/requirements.txt
  configure "$1" -DPython3_EXECUTABLE="$venv/bin/python"
}

build() {
  say "Building build/$1"
  quietly cmake --build --preset "$1" || die "the build failed"
}
