# Settings for what this project compiles itself. None of them reaches users of the headers.

function(snapml_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion
                                           $<$<BOOL:${SNAPML_WERROR}>:-Werror>)
endfunction()

function(snapml_program target)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE snapml::precompiled)
  snapml_warnings(${target})
endfunction()
