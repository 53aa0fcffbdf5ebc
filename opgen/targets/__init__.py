"""How each style of kernel spells its instructions."""
