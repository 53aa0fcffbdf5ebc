// Each mark names the operator whose definition breaks that rule.
#include "register/op_def_registry.h"

using namespace ops;
using namespace ge;

static graphStatus Tile(gert::TilingContext*) { return GRAPH_SUCCESS; }

struct Sound : OpDef {
    explicit Sound(const char* name, OPGEN_SIM_SITE) : OpDef(name, site)
    {
        Input("x").DataType({DT_FLOAT, DT_INT32});
        Output("y").DataType({DT_FLOAT, DT_INT32});
        AICore().SetTiling(Tile).AddConfig("ascend910b");
    }
};

#define OPERATOR(Name, Base, ...)                                     \
    struct Name : Base {                                              \
        explicit Name(const char* name) : Base(name) { __VA_ARGS__; } \
    };                                                                \
    OP_ADD(Name)

OPERATOR(Combined, Sound, Input("mask").DataTypeList({DT_BOOL, DT_UINT8}),
         Attr("text").AttrType(OPTIONAL).String("\"\\\n"),
         Attr("limits").AttrType(OPTIONAL).ListFloat({0.5f, __builtin_inff()}));
OPERATOR(PartlyNd, Sound, Input("x").Format({FORMAT_FRACTAL_NZ, FORMAT_ND}));

// fault ShortList: dtype-lists: DataType of 'z' has 1 entries, and DataType of 'x' has 2
OPERATOR(ShortList, Sound, Input("z").DataType({DT_FLOAT}));
// fault ShortFormats: dtype-lists: Format of 'z' has 1 entries
OPERATOR(ShortFormats, Sound, Output("z").DataType({DT_FLOAT, DT_FLOAT}).Format({FORMAT_ND}));
// fault NoDtype: dtype-lists: 'z' lists no dtype
OPERATOR(NoDtype, Sound, Input("z"));
// fault BothLists: dtype-lists: both DataTypeList and DataType
OPERATOR(BothLists, Sound, Input("z").DataType({DT_FLOAT, DT_FLOAT}).DataTypeList({DT_FLOAT}));
// fault Dynamic: unsupported: no DYNAMIC tensors
OPERATOR(Dynamic, Sound, Input("z").ParamType(DYNAMIC).DataTypeList({DT_FLOAT}));
// fault NoDefault: definition: 'n' is OPTIONAL and has no default
OPERATOR(NoDefault, Sound, Attr("n").AttrType(OPTIONAL).Int());
// fault Untyped: definition: 'n' has no type
OPERATOR(Untyped, Sound, Attr("n"));
// fault Keyword: definition: 'lambda' has a name that
OPERATOR(Keyword, Sound, Attr("lambda").Float());
// fault Reserved: definition: 'src' has a name that
OPERATOR(Reserved, Sound, Attr("src").Float());
// fault NamedTwice: definition: 'x' has the name of a tensor
OPERATOR(NamedTwice, Sound, Attr("x").Float());
// fault snake_case: definition: a capital first
OPERATOR(snake_case, Sound);
// fault OtherChip: soc-config: no AddConfig("ascend910b"), only for ascend950
OPERATOR(OtherChip, OpDef, AICore().AddConfig("ascend950"));
// fault NoTiling: registration: no tiling function is registered for NoTiling
OPERATOR(NoTiling, OpDef, AICore().AddConfig("ascend910b"));
// fault NoOutput: definition: has no output
OPERATOR(NoOutput, OpDef, AICore().SetTiling(Tile).AddConfig("ascend910b"));
