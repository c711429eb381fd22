# A thin front to the presets in CMakePresets.json. CMAKE_ARGS go to CMake, such as CMAKE_ARGS=-DKERF_CUDA=OFF.
.PHONY: all demo guide docs ladders test lint package configure clean

all: configure
	cmake --build build --target kerf_program kerf_library

demo: all
	build/kerf demo --out build/demo --overwrite

guide: configure
	cmake --build build --target kerf_guide

# Rewrites the code and the output that the guide shows, and draws its pictures.
docs: guide
	cmake -DPROGRAM=build/kerf_guide -P docs/guide/code/refresh.cmake

ladders: configure
	cmake --build build --target kerf_traffic
	build/kerf_traffic build/ladders.svg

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
