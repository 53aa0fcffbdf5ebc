// arange.h includes this file, and uses nothing from it.
