#include "_common/host/torch_call.h"

#include <c10/core/DefaultDtype.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "_common/host/strided.h"

namespace opgen {
namespace {

// In the order of Dtype.
constexpr at::ScalarType kTorchTypes[] = {at::kBool,  at::kByte,   at::kChar,          at::kShort,
                                          at::kInt,   at::kLong,   at::kHalf,          at::kBFloat16,
                                          at::kFloat, at::kDouble, at::kFloat8_e4m3fn, at::kFloat8_e5m2};

// By torch's number: ours plus one, or else 0.
constexpr auto kOwnTypes = [] {
    std::array<int8_t, static_cast<size_t>(at::ScalarType::NumOptions)> types{};
    for (size_t own = 0; own < std::size(kTorchTypes); ++own) {
        types[static_cast<size_t>(kTorchTypes[own])] = static_cast<int8_t>(own + 1);
    }
    return types;
}();

std::optional<Dtype> OwnType(at::ScalarType type)
{
    const int8_t found = kOwnTypes[static_cast<int>(type)];
    return found == 0 ? std::nullopt : std::optional(static_cast<Dtype>(found - 1));
}

std::string NameOf(at::ScalarType type)
{
    const std::optional<Dtype> dtype = OwnType(type);
    return dtype ? DtypeName(*dtype) : c10::toString(type);
}

Strided LayoutOf(const at::Tensor& tensor)
{
    const at::IntArrayRef sizes = tensor.sizes();
    const at::IntArrayRef strides = tensor.strides();
    return Strided::Of({sizes.begin(), sizes.end()}, {strides.begin(), strides.end()});
}

}  // namespace

std::optional<Dtype> FromTorch(at::ScalarType type)
{
    const std::optional<Dtype> dtype = OwnType(type);
    return dtype && IsFloat8(*dtype) ? Dtype::kUint8 : dtype;
}

at::ScalarType ToTorch(Dtype dtype) { return kTorchTypes[static_cast<int>(dtype)]; }

Type TorchCall::TypeOf(int argument) const
{
    if (argument >= kFirstSlot) {
        return {Dtype::kBool, Dim(argument) > 0 ? Rank::kDimensioned : Rank::kZeroDim};
    }
    const c10::IValue& value = arguments_[argument];
    if (value.isInt() && IsOfType(schema_.arguments()[argument], c10::TypeKind::ScalarTypeType)) {
        const std::optional<Dtype> named = OwnType(value.toScalarType());
        if (!named) {
            Refuse("argument " + Named(argument) + " is " + NameOf(value.toScalarType()) +
                   ", which is not supported");
        }
        return {*named, Rank::kDimensioned};
    }
    if (!value.isTensor()) {
        if (value.isComplexDouble()) {
            Refuse("argument " + Named(argument) + " is complex");
        }
        const bool isFloat = value.isDouble() || value.isSymFloat();
        const bool isInteger = value.isInt() || value.isSymInt();
        return {isFloat ? DefaultFloat() : isInteger ? Dtype::kInt64 : Dtype::kBool, Rank::kNumber};
    }
    const at::Tensor& tensor = value.toTensor();
    const std::optional<Dtype> dtype = OwnType(tensor.scalar_type());
    if (!dtype || (dtype == Dtype::kFloat64 && (tensor.dim() > 0 || tensor.is_privateuseone()))) {
        Refuse("argument " + Named(argument) + " has dtype " + NameOf(tensor.scalar_type()) +
               ", which is not supported");
    }
    return {*dtype, tensor.dim() > 0 ? Rank::kDimensioned : Rank::kZeroDim};
}

Number TorchCall::NumberOf(int argument) const
{
    if (!Has(argument)) {
        return 0;
    }
    if (IsTensor(argument) && IsFloat8(DtypeOf(argument))) {
        return int{Tensor(argument).view(at::kByte).item<uint8_t>()};
    }
    const bool isFloat = IsFloating(DtypeOf(argument));
    const at::Scalar value = IsTensor(argument) ? Tensor(argument).item() : arguments_[argument].toScalar();
    return isFloat ? Number(value.toDouble()) : Number(value.toLong());
}

bool TorchCall::TextIs(int argument, const char* text) const
{
    return Has(argument) && arguments_[argument].toStringRef() == text;
}

bool TorchCall::Overlap(int first, int second) const
{
    if (!hasValues_ || !IsTensor(first) || !IsTensor(second)) {
        return false;
    }
    const at::Tensor& a = Tensor(first);
    const at::Tensor& b = Tensor(second);
    return a.device() == b.device() &&
           MayOverlap({LayoutOf(a), reinterpret_cast<uintptr_t>(a.const_data_ptr()), a.element_size()},
                      {LayoutOf(b), reinterpret_cast<uintptr_t>(b.const_data_ptr()), b.element_size()});
}

bool TorchCall::IsContiguous(int argument) const
{
    return !hasValues_ || !IsTensor(argument) || Tensor(argument).is_contiguous();
}

bool TorchCall::StridesAllow(int view, int steps) const
{
    if (!hasValues_) {
        return true;
    }
    const auto sizesOf = [this](int slot) {
        const Sizes sizes = SizesOf(slot);
        Integers fixed(sizes.size());
        std::transform(sizes.begin(), sizes.end(), fixed.begin(), Fixed);
        return fixed;
    };
    c10::SmallVector<int, 4> chain;
    int root = view;
    for (; root >= kFirstSlot && static_cast<int>(chain.size()) != steps; root = ShapeValueOf(root).parent) {
        chain.push_back(root);
    }
    std::optional<Strided> layout = steps == kFromArgument && IsTensor(root)
                                        ? LayoutOf(Tensor(root))
                                        : Strided::Contiguous(sizesOf(root));
    for (auto slot = chain.rbegin(); layout && slot != chain.rend(); ++slot) {
        layout = layout->Viewed(ShapeValueOf(*slot), sizesOf(*slot), SliceStart(*slot));
    }
    return layout.has_value();
}

Sym TorchCall::SymOf(int argument) const
{
    return arguments_[argument].isSymInt() ? Sym(arguments_[argument].toSymInt()) : Sym(NumberOf(argument));
}

Sizes TorchCall::ArgumentSizes(int argument) const
{
    const c10::IValue& value = arguments_[argument];
    if (value.isTensor()) {
        return value.toTensor().sym_sizes().vec();
    }
    Sizes items;
    for (const c10::IValue& item : value.isList() ? value.toListRef() : c10::ArrayRef<c10::IValue>()) {
        items.push_back(item.isDouble() ? Extent(0) : item.toSymInt());  // of floats, only the length counts
    }
    return items;
}

std::string TorchCall::Described(int slot) const
{
    return slot < kFirstSlot ? "argument " + Named(slot) : "a value in the formula";
}

int64_t TorchCall::Dim(int argument) const
{
    return IsTensor(argument) ? Tensor(argument).dim() : static_cast<int64_t>(SizesOf(argument).size());
}

double TorchCall::FloatItem(int list, int at) const
{
    return at < Dim(list) ? arguments_[list].toListRef()[at].toDouble() : 0;
}

int64_t TorchCall::Size(int argument, int dimension) const
{
    if (hasValues_ && IsTensor(argument) && dimension >= -Dim(argument) && dimension < Dim(argument)) {
        return Tensor(argument).size(dimension);
    }
    return Has(argument) ? SymSize(argument, Sym(dimension)).Integer() : 1;
}

Dtype TorchCall::DefaultFloat() const { return *FromTorch(c10::get_default_dtype_as_scalartype()); }

void TorchCall::RequireDtypes(std::initializer_list<int> arguments, std::initializer_list<Dtype> dtypes) const
{
    c10::SmallVector<Type, 8> types;
    for (int argument : arguments) {
        if (Has(argument)) {
            types.push_back(TypeOf(argument));
        }
    }
    const Dtype promoted = Promote(types.data(), types.size());
    const bool mixesFloat8 = std::any_of(types.begin(), types.end(), [&](const Type& type) {
        return type.dtype != types[0].dtype && (IsFloat8(type.dtype) || IsFloat8(types[0].dtype));
    });
    if (types.empty() ||
        (!mixesFloat8 && std::find(dtypes.begin(), dtypes.end(), promoted) != dtypes.end())) {
        return;
    }
    std::string given;
    for (int argument : arguments) {
        if (Has(argument)) {
            given += (given.empty() ? "argument " : ", ") + Named(argument) + " has dtype " +
                     DtypeName(DtypeOf(argument));
        }
    }
    if (mixesFloat8) {
        Refuse(given + ", and a float8 promotes with no other dtype");
    }
    std::string supported;
    for (Dtype dtype : dtypes) {
        supported += (supported.empty() ? "" : ", ") + std::string(DtypeName(dtype));
    }
    const std::string together =
        types.size() > 1 ? std::string(", which promote to ") + DtypeName(promoted) : "";
    Refuse(given + together + "; supported: " + supported);
}

void TorchCall::Refuse(const std::string& message) const
{
    TORCH_CHECK(false, schema_.name(), ": ", message);
}

void TorchCall::AddResult(Dtype dtype, std::initializer_list<int> shapedBy)
{
    const auto isGradient = [this] {
        return schema_.returns().size() == 1 && schema_.returns()[0].type()->cast<c10::ListType>();
    };
    if (dtype == Dtype::kFloat64 && !isGradient()) {
        Refuse(c10::str("result ", results_.size(), " would have dtype float64, which is not supported"));
    }
    // Autograd widens the gradient of a float64 number on the host.
    results_.push_back({dtype == Dtype::kFloat64 ? Dtype::kFloat32 : dtype, shapedBy});
}

bool TorchCall::AsksForGradient(size_t tensor) const
{
    return arguments_[ArgumentCount() - (arguments_.back().isBool() ? 2 : 1)].toBoolList().get(tensor);
}

void TorchCall::ChooseDevice(c10::DeviceType type)
{
    std::optional<c10::Device> common;
    std::optional<int> onHost;
    for (int argument = 0; argument < ArgumentCount(); ++argument) {
        if (!IsTensor(argument)) {
            continue;
        }
        const at::Tensor& tensor = Tensor(argument);
        if (IsHostNumber(tensor) && !IsWritten(schema_.arguments()[argument])) {
            onHost = onHost.value_or(argument);
        } else if (tensor.device().type() != type || tensor.device() != common.value_or(tensor.device())) {
            const std::string expected = common ? common->str() : c10::DeviceTypeName(type, true);
            Refuse("argument " + Named(argument) + " is on " + tensor.device().str() + ", but must be on " +
                   expected);
        } else {
            common = tensor.device();
        }
    }
    for (int argument = 0; argument < ArgumentCount(); ++argument) {
        if (!arguments_[argument].isDevice()) {
            continue;
        }
        const c10::Device named = arguments_[argument].toDevice();
        const bool isOther = common && named.has_index() && named != *common;
        if (type != c10::DeviceType::Meta && (named.type() != type || isOther)) {
            const std::string expected = common ? common->str() : c10::DeviceTypeName(type, true);
            Refuse("argument " + Named(argument) + " is " + named.str() + ", but must be " + expected);
        }
        common = common ? common : type == c10::DeviceType::Meta ? c10::Device(type) : named;
    }
    if (!common && onHost) {
        Refuse("argument " + Named(*onHost) + " is on cpu, but must be on " +
               c10::DeviceTypeName(type, true));
    }
    device_ = common.value_or(c10::Device(type));
}

}  // namespace opgen
