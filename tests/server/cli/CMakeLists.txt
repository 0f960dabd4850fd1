weir_add_test(cli SOURCES display_test.cpp load_test.cpp LIBRARIES weir::cli)
