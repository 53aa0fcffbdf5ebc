// Just enough to write the profile. Numbers do not go through %f, which would follow the host's locale.
#pragma once

#include <cmath>
#include <string>
#include <string_view>

#include "report.h"

namespace opgen_sim {

inline std::string JsonText(std::string_view text)
{
    std::string json = "\"";
    for (const char c : text) {
        json += uint8_t(c) < ' ' || c == '"' || c == '\\' ? Format("\\u%04x", c) : std::string(1, c);
    }
    return json + '"';
}

class JsonObject {
public:
    JsonObject& Raw(const char* key, const std::string& json)
    {
        members_ += (members_.empty() ? "\"" : ", \"") + std::string(key) + "\": " + json;
        return *this;
    }

    JsonObject& Integer(const char* key, int64_t value) { return Raw(key, std::to_string(value)); }
    JsonObject& Boolean(const char* key, bool value) { return Raw(key, value ? "true" : "false"); }
    JsonObject& Text(const char* key, std::string_view text) { return Raw(key, JsonText(text)); }
    JsonObject& Object(const char* key, const JsonObject& value) { return Raw(key, value.Json()); }

    // For a value that is not negative.
    JsonObject& Decimal(const char* key, double value, int places = 3)
    {
        const int64_t unit = std::llround(std::pow(10, places)), units = std::llround(value * unit);
        return Raw(key, Format("%ld.%0*ld", units / unit, places, units % unit));
    }

    template <typename Items, typename Describe>
    JsonObject& List(const char* key, const Items& items, Describe describe)
    {
        std::string json;
        for (const auto& item : items) {
            json += (json.empty() ? "" : ", ") + describe(item).Json();
        }
        return Raw(key, "[" + json + "]");
    }

    std::string Json() const { return "{" + members_ + "}"; }

private:
    std::string members_;
};

// Does nothing unless a profile was asked for.
void AppendToProfile(const JsonObject& record);

}  // namespace opgen_sim
