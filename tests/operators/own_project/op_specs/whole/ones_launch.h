#pragma once

constexpr int kOnes = 8;

void LaunchOnes(void* stream, void* out);
