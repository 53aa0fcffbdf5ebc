"""Where values lie and when: the order of instructions, buffers, registers, banks and barriers."""
