from gpuci.config.models import Budget
from gpuci.kernels.budget import breaches
from gpuci.toolchains import amd_remarks
from gpuci.toolchains.ptxas import whole_program
from gpuci.toolchains.resources import Function, Listing, Printed, named


def test_older_compilers_output():
    ptxas = (
        "ptxas info    : Compiling entry function '_Z1kPf' for 'sm_70'\n"
        "ptxas info    : Function properties for _Z1kPf\n"
        "    16 bytes stack frame, 8 bytes spill stores, 8 bytes spill loads\n"
        "ptxas info    : Used 40 registers, 512 bytes smem, 360 bytes cmem[0]\n"
        "ptxas info    : Function properties for _Z6calledv\n"
        "    0 bytes stack frame, 4 bytes spill stores, 4 bytes spill loads\n"
        "ptxas info    : Compiling entry function '_Z1kPf' for 'sm_80'\n"
        "ptxas info    : Used 99 registers\n"
    )
    calls = Listing({"_Z1kPf": Function(["_Z6calledv"], is_kernel=True), "_Z6calledv": Function()})
    (kernel,) = named(whole_program(Printed(ptxas, calls), "sm_70"))
    assert (kernel.kernel, kernel.registers, kernel.shared_bytes) == ("k", 40, 512)
    assert (kernel.spill_bytes, kernel.stack_bytes) == (12, 16)
    (unknown,) = breaches([kernel], Budget(occupancy="50%", registers=40))
    assert "cannot be worked out" in unknown

    figures = ["Function Name: _Z6calledv", "VGPRs: 3", "Function Name: _Z1kv", "SGPRs: 9"]
    figures += ["VGPRs: 70", "AGPRs: 4", "Occupancy [waves/SIMD]: 6", "LDS Size [bytes/block]: 0"]
    remarks = (
        f"a.hip:1:1: remark:  {each} [-Rpass-analysis=kernel-resource-usage]\n" for each in figures
    )
    (kernel,) = named(amd_remarks.whole_program(Printed("".join(remarks)), Listing(), "gfx90a"))
    assert (kernel.registers, kernel.scalar_registers, kernel.occupancy_percent) == (74, 9, 75)
    assert list(breaches([kernel], Budget(occupancy=80))) == [
        "k reaches 75% occupancy, and its budget is at least 80%"
    ]
