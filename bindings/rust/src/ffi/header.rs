//! The part of sprat.h that the crate uses, under the header's own names.

#![allow(non_camel_case_types)]

use std::ffi::{c_char, c_int, c_uint, c_void, CStr};

pub type sprat_status = c_uint;
pub type sprat_kind = c_uint;
pub type sprat_dtype = i32;

type Text = *const c_char;
type Report = *mut *mut c_char;
type NewValue = *mut *mut sprat_value;
type Hook<T> = Option<unsafe extern "C" fn(*mut c_void, *const sprat_node, *mut T) -> sprat_status>;
type Free = Option<unsafe extern "C" fn(*mut c_void)>;

declare! {
    opaque: sprat_value, sprat_source, sprat_model, sprat_call, sprat_shapes;

    constants:
        SPRAT_OK: sprat_status = 0,
        SPRAT_MODEL_ERROR: sprat_status = 1,
        SPRAT_INPUT_ERROR: sprat_status = 2,
        SPRAT_DEVICE_ERROR: sprat_status = 3,
        SPRAT_LIMIT_ERROR: sprat_status = 4,
        SPRAT_CANCELLED: sprat_status = 5,
        SPRAT_USAGE_ERROR: sprat_status = 6,
        SPRAT_INTERNAL_ERROR: sprat_status = 7,
        SPRAT_UNDEFINED: sprat_dtype = 0,
        SPRAT_SEQUENCE: sprat_kind = 1,
        SPRAT_MAP: sprat_kind = 2,
        SPRAT_OPTIONAL: sprat_kind = 3;

    struct sprat_string { data: Text, size: usize }
    struct sprat_column {
        name: Text, values: *const sprat_value, dictionary: *const sprat_value, has_codes: i32,
    }
    struct sprat_source_options {
        struct_size: usize, external_data: Text, allow_native_code: i32, hexagon_debug_level: i32,
    }
    struct sprat_range { min: i64, opt: i64, max: i64 }
    struct sprat_shape { name: Text, rank: usize, axes: *const sprat_range }
    struct sprat_model_options {
        struct_size: usize, memory_limit: u64, threads: i32, plain: i32, device: Text,
        precision: Text, cache: Text, outputs: *const Text, output_count: usize,
        shapes: *const sprat_shape, shape_count: usize, warmup: i64, calibration: Text,
        warmup_timeout: f64, interrupt: Option<unsafe extern "C" fn(*mut c_void) -> c_int>,
        interrupt_context: *mut c_void,
    }
    struct sprat_spec {
        name: Text, kind: sprat_kind, dtype: sprat_dtype, rank: i64, shape: *const i64,
        symbols: *const Text, element: *const sprat_spec, ranges: *const sprat_range, unused: i32,
        takes_tables: i32,
    }
    struct sprat_model_info {
        format: Text, device: Text, threads: i32, memory_limit: u64,
        input_count: usize, inputs: *const *const sprat_spec,
        output_count: usize, outputs: *const *const sprat_spec,
        metadata_count: usize, metadata_keys: *const Text, metadata_values: *const Text,
        header_count: usize, header_keys: *const Text, header_values: *const Text,
    }
    struct sprat_image_options {
        struct_size: usize, height: i64, width: i64, shorter_side: i64, mean: *const f32,
        mean_count: usize, scale: *const f32, scale_count: usize, layout: Text, bgr: i64,
    }
    struct sprat_image_axes { batch: i64, channels: i64, height: i64, width: i64 }
    struct sprat_input { name: Text, value: *const sprat_value }
    struct sprat_times { input: f64, run: f64, output: f64 }
    struct sprat_run_options {
        struct_size: usize, timeout: f64,
        interrupt: Option<unsafe extern "C" fn(*mut c_void) -> c_int>,
        interrupt_context: *mut c_void, outputs: *const Text, results_on_device: i64,
        buffers: *const sprat_input, buffer_count: usize, times: *mut sprat_times, threads: i64,
    }
    struct sprat_operand {
        dtype: sprat_dtype, rank: usize, shape: *const i64, count: usize, data: *const c_void,
    }
    struct sprat_attribute { name: Text, value: sprat_operand, is_tensor: i32 }
    struct sprat_node { name: Text, attribute_count: usize, attributes: *const sprat_attribute }
    struct sprat_operator {
        struct_size: usize, domain: Text, name: Text, input_count: usize,
        input_types: *const sprat_dtype, optional_input_count: usize, output_count: usize,
        output_types: *const sprat_dtype, attributes: Text, compute: Hook<sprat_call>,
        shape_rule: Hook<sprat_shapes>, prepare: Hook<*mut c_void>, free_state: Free,
        user_data: *mut c_void, free_user_data: Free,
    }

    fn sprat_last_error() -> Text;
    fn sprat_version() -> Text;
    fn sprat_text_free(*mut c_char);
    fn sprat_dtype_name(sprat_dtype) -> Text;
    fn sprat_dtype_size(sprat_dtype) -> usize;
    fn sprat_tensor_wrap(
        sprat_dtype, usize, *const i64, *const i64, *const c_void, NewValue,
    ) -> sprat_status;
    fn sprat_tensor_get(
        *const sprat_value, *mut sprat_dtype, *mut usize, *mut *const i64, *mut *mut c_void,
    ) -> sprat_status;
    fn sprat_tensor_cast(*const sprat_value, sprat_dtype, NewValue) -> sprat_status;
    fn sprat_value_compose(sprat_kind, *const *const sprat_value, usize, NewValue) -> sprat_status;
    fn sprat_value_get_kind(*const sprat_value, *mut sprat_kind, *mut usize) -> sprat_status;
    fn sprat_value_get_item(*const sprat_value, usize, NewValue) -> sprat_status;
    fn sprat_value_free(*mut sprat_value);
    fn sprat_table_compose(i64, *const sprat_column, usize, NewValue) -> sprat_status;
    fn sprat_sparse_compose(
        i64, *const sprat_value, *const sprat_value, *const sprat_value, NewValue,
    ) -> sprat_status;
    fn sprat_source_open(Text, *const sprat_source_options, *mut *mut sprat_source) -> sprat_status;
    fn sprat_source_open_bytes(
        *const c_void, usize, *const sprat_source_options, *mut *mut sprat_source,
    ) -> sprat_status;
    fn sprat_source_inspect(*const sprat_source, Report) -> sprat_status;
    fn sprat_source_free(*mut sprat_source);
    fn sprat_devices(Report) -> sprat_status;
    fn sprat_model_create(
        *const sprat_source, *const sprat_model_options, *mut *mut sprat_model,
    ) -> sprat_status;
    fn sprat_model_free(*mut sprat_model);
    fn sprat_model_get_info(*const sprat_model, *mut *const sprat_model_info) -> sprat_status;
    fn sprat_model_read_image(
        *const sprat_model, Text, *const c_void, usize, *const sprat_image_options, NewValue,
    ) -> sprat_status;
    fn sprat_model_get_image_axes(
        *const sprat_model, Text, Text, *mut sprat_image_axes,
    ) -> sprat_status;
    fn sprat_model_placement(*const sprat_model, Report) -> sprat_status;
    fn sprat_model_statistics(*const sprat_model, Report) -> sprat_status;
    fn sprat_model_run(
        *const sprat_model, *const sprat_run_options, *const sprat_input, usize, NewValue, usize,
    ) -> sprat_status;
    fn sprat_model_profile(
        *const sprat_model, *const sprat_run_options, *const sprat_input, usize, Report,
    ) -> sprat_status;
    fn sprat_fail(sprat_status, Text) -> sprat_status;
    fn sprat_node_get_attribute(
        *const sprat_node, Text, sprat_dtype, *mut sprat_operand,
    ) -> sprat_status;
    fn sprat_call_get_input(*const sprat_call, usize, *mut sprat_operand) -> sprat_status;
    fn sprat_call_make_output(
        *mut sprat_call, usize, sprat_dtype, usize, *const i64, *mut *mut c_void,
    ) -> sprat_status;
    fn sprat_call_copy_output(*mut sprat_call, usize, *const sprat_value) -> sprat_status;
    fn sprat_shapes_copy(*mut sprat_shapes, usize, usize) -> sprat_status;
    fn sprat_operator_register(*const sprat_operator) -> sprat_status;
    fn sprat_operator_unregister(Text, Text) -> sprat_status;
    fn sprat_operators_load(Text) -> sprat_status;
}
