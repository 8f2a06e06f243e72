# Builds trees that no job has, so it uses the library's insides. test_trees.py starts it.
add_executable(run_tree main.c)
target_link_libraries(run_tree PRIVATE mpjoin_internal)
