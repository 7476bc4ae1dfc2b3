find_package(benchmark REQUIRED)

foreach(name IN ITEMS forest io linear snapboost)
  snapml_program(benchmark_${name} ${name}.cpp)
  target_link_libraries(benchmark_${name} PRIVATE benchmark::benchmark_main)
endforeach()
snapml_program(time_load time_load.cpp)
snapml_program(time_row time_row.cpp)
target_link_libraries(time_row PRIVATE ${CMAKE_DL_LIBS})
