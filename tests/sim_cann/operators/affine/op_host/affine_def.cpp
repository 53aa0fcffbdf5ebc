// y = x * scale + bias, with a template key. `mistake` picks one of the faults marked in this folder.
#include "register/op_def_registry.h"

namespace ops {

class Affine : public OpDef {
public:
    explicit Affine(const char* name) : OpDef(name)
    {
        const std::vector<ge::DataType> dtypes{ge::DT_FLOAT, ge::DT_INT32};
        const std::vector<ge::Format> formats{ge::FORMAT_ND, ge::FORMAT_ND};
        Input("bias").ParamType(OPTIONAL).DataType(dtypes).Format(formats);
        Input("x").ParamType(REQUIRED).DataType(dtypes).Format(formats).AutoContiguous();
        Output("y").ParamType(REQUIRED).DataType(dtypes).Format(formats).UnknownShapeFormat(formats);
        Attr("scale").AttrType(REQUIRED).Int();
        Attr("mistake").AttrType(OPTIONAL).String("");
        Attr("gain").AttrType(OPTIONAL).Float(0.1f);
        Attr("flag").AttrType(OPTIONAL).Bool(true);
        Attr("sizes").AttrType(OPTIONAL).ListInt({3, 4});
        AICore().AddConfig("ascend910b");
    }
};
OP_ADD(Affine);

}  // namespace ops
