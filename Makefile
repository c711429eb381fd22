# A thin front to the presets in CMakePresets.json. CMAKE_ARGS go to CMake, such as CMAKE_ARGS=-DKERF_CUDA=OFF.
.PHONY: all demo test lint package configure clean

all: configure
	cmake --build build --target kerf_program kerf_library

demo: all
	build/kerf demo --out build/demo --overwrite

test: configure
	cmake --build build
	ctest --test-dir build --output-on-failure --parallel $(shell nproc)

lint: configure
	scripts/lint

package:
	@scripts/setup
	cmake --preset package --log-level=NOTICE $(CMAKE_ARGS)
	scripts/package build/package

configure:
	@scripts/setup
	cmake --preset release --log-level=NOTICE $(CMAKE_ARGS)

clean:
	rm -rf build
