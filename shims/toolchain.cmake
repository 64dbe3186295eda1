# Installed by cudaup, which names it in the environment variable CMAKE_TOOLCHAIN_FILE.
# It points Visual Studio generators at the toolkit around it, and does nothing for other generators.
# A copy outside a toolkit starts with lines that name one: _cudaup_prefix, and perhaps _cudaup_series.

function(_cudaup_choose_toolset)
  if(NOT CMAKE_GENERATOR MATCHES "^Visual Studio ([0-9]+)")
    return()
  endif()
  set(studio "${CMAKE_MATCH_1}")
  set(toolset "${CMAKE_GENERATOR_TOOLSET}")
  if(toolset MATCHES "(^|,)cuda=")
    return()
  endif()

  if(NOT DEFINED _cudaup_prefix)
    set(_cudaup_prefix "${CMAKE_CURRENT_LIST_DIR}/../..")
  endif()
  get_filename_component(prefix "${_cudaup_prefix}" REALPATH)
  if(prefix MATCHES ",")
    message(FATAL_ERROR "CMake cannot use a toolkit whose path has a comma: ${prefix}\n"
                        "Set CUDAUP_HOME to another folder, and install it there.")
  endif()

  # Cached, because Visual Studio configures again without cudaup's environment. CMake's own entry
  # stays as it is, since CMake compares it with the -T of every later run.
  if(NOT DEFINED CACHE{CUDAUP_GENERATOR_TOOLSET})
    set(fields "")
    if(NOT toolset MATCHES "^[^=,]+(,|$)|(^|,)version="
       AND "$ENV{CUDAUP_CMAKE_MSVC}" MATCHES "(^| )${studio}:([^ ]+)")
      set(fields "${CMAKE_MATCH_2},")
    endif()
    if(NOT toolset STREQUAL "")
      string(APPEND fields "${toolset},")
    endif()
    if(DEFINED _cudaup_series)
      set(cuda "${_cudaup_series}")
    else()
      set(cuda "${prefix}")
    endif()
    set(CUDAUP_GENERATOR_TOOLSET "${fields}cuda=${cuda}" CACHE INTERNAL "The toolset in use")
  endif()

  # Only a project that uses CUDA has these flags.
  if(DEFINED CACHE{CMAKE_CUDA_FLAGS} AND DEFINED ENV{CUDAUP_CMAKE_CUDA})
    set(configured "${prefix}")
    if(NOT DEFINED _cudaup_series AND CUDAUP_GENERATOR_TOOLSET MATCHES "cuda=([^,]*)$")
      get_filename_component(configured "${CMAKE_MATCH_1}" REALPATH)
    endif()
    get_filename_component(selected "$ENV{CUDAUP_CMAKE_CUDA}" REALPATH)
    string(TOLOWER "${configured}" configured_name)
    string(TOLOWER "${selected}" selected_name)
    if(NOT selected_name STREQUAL configured_name)
      message(FATAL_ERROR "This build folder was configured with the toolkit in ${configured}, "
                          "but ${selected} is selected. Delete ${CMAKE_BINARY_DIR}, and build again.")
    endif()
  endif()
  set(CMAKE_GENERATOR_TOOLSET "${CUDAUP_GENERATOR_TOOLSET}" PARENT_SCOPE)
endfunction()

# A project that sets a toolchain file only if none is set would lose its own to this one.
function(_cudaup_refuse_to_displace)
  if(NOT _cudaup_has_users_file AND EXISTS "${CMAKE_SOURCE_DIR}/CMakeLists.txt")
    file(READ "${CMAKE_SOURCE_DIR}/CMakeLists.txt" code)
    string(REGEX REPLACE "#[^\n]*" "" code "${code}")
    string(TOUPPER "${code}" code)
    if(code MATCHES "SET *[(][ \r\n]*CMAKE_TOOLCHAIN_FILE" AND NOT DEFINED CACHE{CUDAUP_GENERATOR_TOOLSET})
      message(FATAL_ERROR "This project sets its own toolchain file, which cudaup's would displace. "
                          "Delete ${CMAKE_BINARY_DIR}, and start cuda-env in ${CMAKE_SOURCE_DIR}.")
    endif()
  endif()
endfunction()

_cudaup_refuse_to_displace()
_cudaup_choose_toolset()
unset(_cudaup_has_users_file)
unset(_cudaup_prefix)
unset(_cudaup_series)
