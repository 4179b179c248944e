"""How the cache recognises sources and options that read unlisted files."""

import pytest

from gpuci.worker.cache.scanning import assembly_may_read_files, may_paste_a_probe, scan
from gpuci.worker.cache.unlisted import has_opaque_option
from gpuci.worker.protocol import CacheSpec, Step


@pytest.mark.parametrize(
    "source",
    [
        "#if __has_include(NAME)",
        "#if __has_include_next /* */ (NAME)",
        "#if __has_inc\\\nlude(NAME)",
        "#define HAS __has_include",
        "#define HAS(x) __has_include(x)",
        "#define HAS(x) __has_include(<x.h>)",
        "#if _CCCL_HAS_INCLUDE(S(opt.h))",
        "#if CAT(__has_inc, lude)(S(x))",
        "#if __has_embed(NAME)",
        '# /* */ embed "data"',
        'char q = \'"\'; char* s = "//"; asm(".INCBIN \\"x\\"");',
        'asm(".inc" /* */ "bin \\"x\\"");',
        '__asm__ __volatile__(".\\151ncbin \\"x\\"");',
        '__asm(R"(.inc)" R"(bin "x")");',
        'asm(".irp d,bin\\n.inc\\\\d \\"x\\"\\n.endr");',
        "asm(DIRECTIVE);",
        "#define ASM asm\nASM(DIRECTIVE);",
    ],
)
def test_each_spelling_is_seen(source):
    text = source.encode()
    assert (
        not scan(text).repeatable or may_paste_a_probe(text) or assembly_may_read_files(text, False)
    )


@pytest.mark.parametrize(
    "source",
    [
        "#if defined(__has_include) && __has_include(<a>) // not __has_include(B)",
        "#ifndef __has_include\n#define __has_include(x) 0\n#endif",
        "#define _CCCL_HAS_INCLUDE(_X) __has_include(_X)\n#if _CCCL_HAS_INCLUDE(<a>)",
        "#include <asm/types.h>\nint chasm, my_asm, asm_size; // asm(X)\nset.include(a);",
        'asm volatile("mov.u32 %0, 1;\\n\\t" "exit;" : "=r"(a));',
        'int f() __asm__("" "g");',
    ],
)
def test_ordinary_code_is_let_through(source):
    text = source.encode()
    assert scan(text).repeatable
    assert not may_paste_a_probe(text)
    assert not assembly_may_read_files(text, False)


@pytest.mark.parametrize("line", ['%:include "a"', '#import "a"', '# include /* */ "a"'])
def test_other_ways_to_include(line):
    assert scan(line.encode()).includes == {"a"}


@pytest.mark.parametrize(
    ("words", "is_opaque"),
    [
        *(
            (words, True)
            for words in (
                *("@options", "-Wl,@options", "-Xcompiler=-O2,@options", "--options-file=a"),
                *("-fplugin=a.so", "-fpass-plugin=a.so", "-Xclang -load", "-Wl,-plugin,a.so"),
                *("-fprofile-use", "-fprofile-instr-use=dir", "-fauto-profile", "-specs=a"),
                *("-Wl,-Tlayout.ld", "-Xlinker --script=a", "-Btools", "-fuse-ld=gold"),
                *("-fmodules", "-include-pch a", "-flto=auto -Xlinker --dependency-file=a"),
            )
        ),
        *(
            (words, False)
            for words in ("@/step/flags", "-O3 -flto -lineinfo -ldl", "-Wl,-Bstatic", "icon@2x.cu")
        ),
    ],
)
def test_options_that_read_what_nothing_lists(words, is_opaque):
    cache = CacheSpec("key", [], "$^", [], [], [], folder="/step", limit=0)
    assert has_opaque_option(Step([["cc", *words.split()]], "/", 1), cache) is is_opaque
