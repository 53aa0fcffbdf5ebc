"""The representations between a formula and its C++, with their checkers and printers."""
