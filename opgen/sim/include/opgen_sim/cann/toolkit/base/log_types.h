// The levels and the module of CANN's own log, which projects build their log macros on.
#pragma once

#define DLOG_DEBUG 0
#define DLOG_INFO 1
#define DLOG_WARN 2
#define DLOG_ERROR 3
#define DLOG_NULL 4

enum { DLOG_TYPE_DEBUG, DLOG_TYPE_RUN };
enum { OP = 63 };
