# find_package(memprof) gives the target memprof::memprof.
if(NOT TARGET memprof::memprof)
    get_filename_component(memprof_PREFIX "${CMAKE_CURRENT_LIST_DIR}" REALPATH) # /lib may be a link to /usr/lib
    get_filename_component(memprof_PREFIX "${memprof_PREFIX}/../../.." ABSOLUTE)
    add_library(memprof::memprof SHARED IMPORTED)
    set_target_properties(memprof::memprof PROPERTIES
        IMPORTED_LOCATION "${memprof_PREFIX}/lib/libmemprof.so.0"
        IMPORTED_SONAME libmemprof.so.0
        INTERFACE_INCLUDE_DIRECTORIES "${memprof_PREFIX}/include")
endif()
