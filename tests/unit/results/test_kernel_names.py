import pytest

from gpuci.results.readers.cpu_runtime import OfKernel


@pytest.mark.parametrize(
    ("listed", "name"),
    [
        ("with bool B = false; T = float; int64_t = long int; Own = int", "k<false, float>"),
        ("with scalar_t = c10::Half; std::size_t = long unsigned int", "k<c10::Half>"),
        ("with T = int; size_t N = 4; ns::Kind K = ns::kOne", "k<int, 4, ns::kOne>"),
        ("with T = int; at::Accessor<T, 4> = at::Generic<int, 4>", "k<int>"),
        ("B = false, T = float", "k<false, float>"),
    ],
)
def test_a_templates_name_has_its_arguments_and_no_typedef(listed, name):
    assert OfKernel(kernel="k", signature=f"void k(T*) [{listed}]").name == name
