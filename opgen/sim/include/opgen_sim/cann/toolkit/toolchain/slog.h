// The older names of base/alog_pub.h.
#pragma once

#include "base/alog_pub.h"

#define DLOG_EVENT 16
#define MSG_LENGTH 1024

inline int32_t CheckLogLevel(int32_t module, int32_t level) { return AlogCheckDebugLevel(module, level); }

#define DlogRecord(module, level, ...) AlogRecord(module, DLOG_TYPE_DEBUG, level, __VA_ARGS__)
