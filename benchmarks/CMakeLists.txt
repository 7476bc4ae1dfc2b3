find_package(benchmark REQUIRED)

foreach(name IN ITEMS io linear snapboost)
  snapml_program(benchmark_${name} ${name}.cpp)
  target_link_libraries(benchmark_${name} PRIVATE benchmark::benchmark_main)
endforeach()
snapml_program(time_load time_load.cpp)
