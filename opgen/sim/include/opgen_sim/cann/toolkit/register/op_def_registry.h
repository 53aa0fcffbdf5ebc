// An operator's definition. These classes only record it, and cann_definition.py checks it.
#pragma once

#include <deque>

#include "register/op_impl_registry.h"

namespace opgen_sim::cann {

// A JSON object in the making: each value is JSON text.
class Record {
public:
    Record(const char* name, Site site);
    const std::string& Name() const { return name_; }
    std::string Json() const;

protected:
    std::string name_;
    std::map<std::string, std::string> fields_;
};

}  // namespace opgen_sim::cann

namespace ops {

enum Option { IGNORE, OPTIONAL, REQUIRED, DYNAMIC, VIRTUAL };
enum class DependScope : uint32_t { ALL, TILING };

class OpParamDef : public opgen_sim::cann::Record {
public:
    using Record::Record;

    OpParamDef& ParamType(Option option);
    OpParamDef& DataType(std::vector<ge::DataType> types);
    OpParamDef& DataTypeList(std::vector<ge::DataType> types);
    OpParamDef& Format(std::vector<ge::Format> formats);
    OpParamDef& FormatList(std::vector<ge::Format> formats);
    OpParamDef& UnknownShapeFormat(std::vector<ge::Format> formats);
    OpParamDef& ValueDepend(Option option, DependScope scope = DependScope::ALL);
    OpParamDef& AutoContiguous();
    OpParamDef& IgnoreContiguous() { return *this; }
    OpParamDef& Scalar() { return *this; }
    OpParamDef& Version(uint32_t) { return *this; }
    OpParamDef& Comment(const char*) { return *this; }
};

class OpAttrDef : public opgen_sim::cann::Record {
public:
    using Record::Record;

    OpAttrDef& AttrType(Option option);
    OpAttrDef& Bool() { return Typed("Bool"); }
    OpAttrDef& Int() { return Typed("Int"); }
    OpAttrDef& Float() { return Typed("Float"); }
    OpAttrDef& String() { return Typed("String"); }
    OpAttrDef& ListBool() { return Typed("ListBool"); }
    OpAttrDef& ListInt() { return Typed("ListInt"); }
    OpAttrDef& ListFloat() { return Typed("ListFloat"); }
    OpAttrDef& Bool(bool value);
    OpAttrDef& Int(int64_t value);
    OpAttrDef& Float(float value);
    OpAttrDef& String(const char* value);
    OpAttrDef& ListBool(std::vector<bool> values);
    OpAttrDef& ListInt(std::vector<int64_t> values);
    OpAttrDef& ListFloat(std::vector<float> values);
    OpAttrDef& Version(uint32_t) { return *this; }
    OpAttrDef& Comment(const char*) { return *this; }

private:
    OpAttrDef& Typed(const char* kind, const std::string& default_json = "null");
};

// A second call with the same name returns the same parameter.
class OpParamLists {
public:
    OpParamDef& Input(const char* name, OPGEN_SIM_SITE);
    OpParamDef& Output(const char* name, OPGEN_SIM_SITE);

protected:
    std::deque<OpParamDef> inputs_;
    std::deque<OpParamDef> outputs_;
};

// The flags steer graph compilation, which is not simulated.
class OpAICoreConfig : public OpParamLists {
public:
    OpAICoreConfig() = default;
    explicit OpAICoreConfig(const char* /*soc*/) {}

    OpAICoreConfig& DynamicCompileStaticFlag(bool) { return *this; }
    OpAICoreConfig& DynamicFormatFlag(bool) { return *this; }
    OpAICoreConfig& DynamicRankSupportFlag(bool) { return *this; }
    OpAICoreConfig& DynamicShapeSupportFlag(bool) { return *this; }
    OpAICoreConfig& NeedCheckSupportFlag(bool) { return *this; }
    OpAICoreConfig& PrecisionReduceFlag(bool) { return *this; }
    OpAICoreConfig& ExtendCfgInfo(const char* key, const char* value);

    std::string Json() const;

private:
    std::map<std::string, std::string> settings_;
};

class OpAICoreDef {
public:
    explicit OpAICoreDef(const char* op) : functions_(op) {}

    OpAICoreDef& SetTiling(gert::OpImplRegisterV2::TilingKernelFunc function, OPGEN_SIM_SITE);
    OpAICoreDef& LaunchWithZeroEleOutputTensors(bool launch);
    OpAICoreDef& AddConfig(const char* soc);
    OpAICoreDef& AddConfig(const char* soc, OpAICoreConfig& config);

private:
    friend class OpDef;
    gert::OpImplRegisterV2 functions_;
    std::map<std::string, std::string> configs_;
    bool launches_when_empty_ = false;
};

class OpDef : public OpParamLists {
public:
    explicit OpDef(const char* op, OPGEN_SIM_SITE) : name_(op), site_(site), core_(op) {}

    OpAttrDef& Attr(const char* name, OPGEN_SIM_SITE);
    OpDef& SetInferShape(gert::OpImplRegisterV2::InferShapeKernelFunc function, OPGEN_SIM_SITE);
    OpDef& SetInferDataType(gert::OpImplRegisterV2::InferDataTypeKernelFunc function, OPGEN_SIM_SITE);
    OpAICoreDef& AICore() { return core_; }

    std::string Json() const;

private:
    std::string name_;
    opgen_sim::Site site_;
    OpAICoreDef core_;
    std::deque<OpAttrDef> attributes_;
};

}  // namespace ops

namespace opgen_sim::cann {

// As in CANN, the constructor runs only once all static initialisers have.
bool AddDefinition(std::string (*describe)());

}  // namespace opgen_sim::cann

#define OP_ADD(op, ...)                                       \
    [[maybe_unused]] static const bool opgen_sim_added_##op = \
        ::opgen_sim::cann::AddDefinition([] { return op(#op).Json(); })
