# Settings for what this project compiles itself. None of them reaches users of the headers.

function(snapml_warnings target)
  set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wconversion $<$<BOOL:${SNAPML_WERROR}>:-Werror>)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")
endfunction()

function(snapml_program target)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE snapml::precompiled)
  snapml_warnings(${target})
endfunction()
