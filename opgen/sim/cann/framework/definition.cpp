// Records an OpDef as JSON.
#include "definition.h"

#include <cstring>

#include "../../runtime/report/json.h"
#include "faults.h"
#include "op_common/log/log.h"
#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"

namespace opgen_sim::cann {
namespace {

std::string JsonOf(const std::string& text) { return JsonText(text); }
std::string JsonOf(const char* text) { return JsonText(text); }
std::string JsonOf(bool value) { return value ? "true" : "false"; }
std::string JsonOf(int64_t value) { return std::to_string(value); }
std::string JsonOf(ge::DataType type) { return JsonOf(Ops::Base::ToString(type)); }
std::string JsonOf(ge::Format format) { return JsonOf(Ops::Base::ToString(format)); }
std::string JsonOf(Site site) { return JsonOf(Format("%s:%d", site.file, site.line)); }
std::string JsonOf(const Record& record) { return record.Json(); }

std::string JsonOf(ops::Option option)
{
    const char* const names[] = {"IGNORE", "OPTIONAL", "REQUIRED", "DYNAMIC", "VIRTUAL"};
    return JsonOf(names[option]);
}

// As its bits, which suits infinities and every locale.
std::string JsonOf(float value)
{
    uint32_t bits;
    std::memcpy(&bits, &value, sizeof(bits));
    return Format("{\"float_bits\": %u}", bits);
}

template <typename List>
std::string JsonList(const List& items)
{
    std::string text;
    for (const typename List::value_type& item : items) {
        text += (text.empty() ? "" : ", ") + JsonOf(item);
    }
    return "[" + text + "]";
}

std::string JsonFields(const std::map<std::string, std::string>& fields)
{
    std::string text;
    for (const auto& [key, value] : fields) {
        text += (text.empty() ? "" : ", ") + JsonOf(key) + ": " + value;
    }
    return "{" + text + "}";
}

template <typename Item>
Item& FindOrAdd(std::deque<Item>& items, const char* name, Site site)
{
    for (Item& item : items) {
        if (item.Name() == name) {
            return item;
        }
    }
    return items.emplace_back(name, site);
}

std::vector<std::string (*)()>& Definitions()
{
    static std::vector<std::string (*)()> definitions;
    return definitions;
}

std::map<std::string, std::string>& TilingClasses()
{
    static std::map<std::string, std::string> by_owner;
    return by_owner;
}

}  // namespace

bool AddTilingClass(const char* owner, const char* name, const optiling::TilingDef& example, Site site)
{
    std::string fields;
    for (const optiling::TilingDef::Field& field : example.Fields()) {
        fields += (fields.empty() ? "" : ", ") + JsonFields({{"type", JsonOf(field.type)},
                                                             {"name", JsonOf(field.name)},
                                                             {"nested", JsonOf(field.element_bytes == 0)},
                                                             {"size", JsonOf(int64_t(field.array_size))}});
    }
    TilingClasses()[owner] =
        JsonFields({{"name", JsonOf(name)}, {"place", JsonOf(site)}, {"fields", "[" + fields + "]"}});
    return true;
}

Record::Record(const char* name, Site site)
    : name_(name), fields_{{"name", JsonOf(name)}, {"place", JsonOf(site)}}
{
}

std::string Record::Json() const { return JsonFields(fields_); }

bool AddDefinition(std::string (*describe)())
{
    Definitions().push_back(describe);
    return true;
}

std::string DescribeDefinitions()
{
    std::string text;
    for (const auto describe : Definitions()) {
        RunGuarded("the definition", [&] { text += (text.empty() ? "" : ", ") + describe(); });
    }
    return "[" + text + "]";
}

}  // namespace opgen_sim::cann

namespace ops {

using opgen_sim::Site;
using opgen_sim::cann::FindOrAdd;
using opgen_sim::cann::JsonFields;
using opgen_sim::cann::JsonList;
using opgen_sim::cann::JsonOf;

#define RECORDS(Class, Method, parameters, json) \
    Class& Class::Method parameters              \
    {                                            \
        fields_[#Method] = json;                 \
        return *this;                            \
    }
RECORDS(OpParamDef, ParamType, (Option option), JsonOf(option))
RECORDS(OpParamDef, DataType, (std::vector<ge::DataType> types), JsonList(types))
RECORDS(OpParamDef, DataTypeList, (std::vector<ge::DataType> types), JsonList(types))
RECORDS(OpParamDef, Format, (std::vector<ge::Format> formats), JsonList(formats))
RECORDS(OpParamDef, FormatList, (std::vector<ge::Format> formats), JsonList(formats))
RECORDS(OpParamDef, UnknownShapeFormat, (std::vector<ge::Format> formats), JsonList(formats))
RECORDS(OpParamDef, ValueDepend, (Option, DependScope), "true")
RECORDS(OpParamDef, AutoContiguous, (), "true")
RECORDS(OpAttrDef, AttrType, (Option option), JsonOf(option))
#undef RECORDS

OpAttrDef& OpAttrDef::Typed(const char* kind, const std::string& default_json)
{
    fields_["kind"] = JsonOf(kind);
    fields_["default"] = default_json;
    return *this;
}

OpAttrDef& OpAttrDef::Bool(bool value) { return Typed("Bool", JsonOf(value)); }
OpAttrDef& OpAttrDef::Int(int64_t value) { return Typed("Int", JsonOf(value)); }
OpAttrDef& OpAttrDef::Float(float value) { return Typed("Float", JsonOf(value)); }
OpAttrDef& OpAttrDef::String(const char* value) { return Typed("String", JsonOf(value)); }
OpAttrDef& OpAttrDef::ListBool(std::vector<bool> values) { return Typed("ListBool", JsonList(values)); }
OpAttrDef& OpAttrDef::ListInt(std::vector<int64_t> values) { return Typed("ListInt", JsonList(values)); }
OpAttrDef& OpAttrDef::ListFloat(std::vector<float> values) { return Typed("ListFloat", JsonList(values)); }

OpParamDef& OpParamLists::Input(const char* name, Site site) { return FindOrAdd(inputs_, name, site); }
OpParamDef& OpParamLists::Output(const char* name, Site site) { return FindOrAdd(outputs_, name, site); }

OpAICoreConfig& OpAICoreConfig::ExtendCfgInfo(const char* key, const char* value)
{
    settings_[key] = JsonOf(value);
    return *this;
}

std::string OpAICoreConfig::Json() const
{
    return JsonFields({{"inputs", JsonList(inputs_)},
                       {"outputs", JsonList(outputs_)},
                       {"settings", JsonFields(settings_)}});
}

OpAICoreDef& OpAICoreDef::SetTiling(gert::OpImplRegisterV2::TilingKernelFunc function, Site site)
{
    functions_.Tiling(function, 0, site);
    return *this;
}

OpAICoreDef& OpAICoreDef::LaunchWithZeroEleOutputTensors(bool launch)
{
    launches_when_empty_ = launch;
    return *this;
}

OpAICoreDef& OpAICoreDef::AddConfig(const char* soc)
{
    OpAICoreConfig usual;
    return AddConfig(soc, usual);
}

OpAICoreDef& OpAICoreDef::AddConfig(const char* soc, OpAICoreConfig& config)
{
    configs_[soc] = config.Json();
    return *this;
}

OpAttrDef& OpDef::Attr(const char* name, Site site) { return FindOrAdd(attributes_, name, site); }

OpDef& OpDef::SetInferShape(gert::OpImplRegisterV2::InferShapeKernelFunc function, Site site)
{
    core_.functions_.InferShape(function, site);
    return *this;
}

OpDef& OpDef::SetInferDataType(gert::OpImplRegisterV2::InferDataTypeKernelFunc function, Site site)
{
    core_.functions_.InferDataType(function, site);
    return *this;
}

std::string OpDef::Json() const
{
    return JsonFields(
        {{"name", JsonOf(name_)},
         {"place", JsonOf(site_)},
         {"inputs", JsonList(inputs_)},
         {"outputs", JsonList(outputs_)},
         {"attributes", JsonList(attributes_)},
         {"configs", JsonFields(core_.configs_)},
         {"tiling_classes", JsonFields(opgen_sim::cann::TilingClasses())},
         {"launches_when_empty", JsonOf(core_.launches_when_empty_)},
         {"has_tiling", JsonOf(opgen_sim::cann::HostFunctionsOf(name_).tiling.run != nullptr)}});
}

}  // namespace ops
