# Runs many queries in one start of MPI, through the public interface. sql_support.py starts it.
add_executable(run_queries main.c)
target_link_libraries(run_queries PRIVATE mpjoin_internal)
