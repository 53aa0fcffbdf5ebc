// Linked with an operator's host code, `describe -o FILE` writes its definitions for the build to read.
#include <fstream>

#include "framework/definition.h"

int main(int count, char** arguments)
{
    std::ofstream file(arguments[count - 1]);
    file << opgen_sim::cann::DescribeDefinitions() << std::flush;
    return file ? 0 : 1;
}
