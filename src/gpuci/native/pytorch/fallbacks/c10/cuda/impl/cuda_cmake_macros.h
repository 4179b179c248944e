// A CUDA wheel has this generated header. It matters only on Windows.
#pragma once
