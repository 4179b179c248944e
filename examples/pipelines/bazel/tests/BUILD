load("//:script_test.bzl", "script_test")

script_test(name = "matmul", src = "matmul_test.sh", tags = ["single"])

script_test(name = "reduce", src = "reduce_test.sh", tags = ["single"])

script_test(name = "all_reduce", src = "all_reduce_test.sh", tags = ["multi"])
