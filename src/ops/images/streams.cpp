// The formats whose libraries read through a stream.
#include <openjpeg.h>
#include <tiffio.h>

#include "core/strided.h"
#include "ops/images/codecs.h"

namespace sprat::ops::images {
namespace {

struct Stream {
  std::string_view file;
  size_t place = 0;

  static Stream& of(void* self) { return *static_cast<Stream*>(self); }

  size_t read(void* target, size_t size) {
    const size_t count =
        place < file.size() ? file.copy(static_cast<char*>(target), size, place) : 0;
    place += count;
    return count;
  }
};

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Owned<TIFF> open_tiff(const Codec& codec, Stream& stream) {
  // The library's own handlers print.
  const auto ignore = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
  const Owned<TIFFOpenOptions> options(SPRAT_CODEC(codec, TIFFOpenOptionsAlloc)(),
                                       SPRAT_CODEC(codec, TIFFOpenOptionsFree));
  SPRAT_CODEC(codec, TIFFOpenOptionsSetErrorHandlerExtR)(options.get(), ignore, nullptr);
  SPRAT_CODEC(codec, TIFFOpenOptionsSetWarningHandlerExtR)(options.get(), ignore, nullptr);
  const auto read = [](thandle_t self, void* target, tmsize_t size) {
    return static_cast<tmsize_t>(Stream::of(self).read(target, size));
  };
  const auto write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; };
  const auto seek = [](thandle_t self, toff_t offset, int whence) -> toff_t {
    Stream& own = Stream::of(self);
    const size_t from = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? own.place : own.file.size();
    return own.place = from + offset;
  };
  const auto close = [](thandle_t) { return 0; };
  const auto size = [](thandle_t self) -> toff_t { return Stream::of(self).file.size(); };
  // Unless the file is mapped, libtiff 4.5 refuses uncompressed tiles that are not whole kilobytes.
  const auto map = [](thandle_t self, void** start, toff_t* length) {
    *start = const_cast<char*>(Stream::of(self).file.data());
    *length = Stream::of(self).file.size();
    return 1;
  };
  const auto unmap = [](thandle_t, void*, toff_t) {};
  return {SPRAT_CODEC(codec, TIFFClientOpenExt)("image", "r", &stream, read, write, seek, close,
                                                size, map, unmap, options.get()),
          SPRAT_CODEC(codec, TIFFClose)};
}

// For pixels of four bytes.
Tensor transposed(const Tensor& pixels, const Allocator& allocator) {
  const int64_t rows = pixels.shape()[0];
  const int64_t columns = pixels.shape()[1];
  Tensor result = canvas(columns, rows, 4, allocator);
  const StridedLoop<2> loop = copy_loop(Shape{columns, rows}, 4, {rows, 1}, {1, columns});
  copy_strided(loop, 4, result.data<uint8_t>(), pixels.data<uint8_t>(), 0, loop.count());
  return result;
}

Owned<opj_stream_t> open_jpeg2000(const Codec& codec, Stream& stream) {
  Owned<opj_stream_t> source(SPRAT_CODEC(codec, opj_stream_default_create)(OPJ_TRUE),
                             SPRAT_CODEC(codec, opj_stream_destroy));
  const auto read = [](void* target, OPJ_SIZE_T size, void* self) {
    const size_t count = Stream::of(self).read(target, size);
    return count > 0 ? count : static_cast<OPJ_SIZE_T>(-1);
  };
  const auto skip = [](OPJ_OFF_T size, void* self) {
    Stream::of(self).place += size;
    return size;
  };
  const auto seek = [](OPJ_OFF_T place, void* self) -> OPJ_BOOL {
    Stream::of(self).place = place;
    return OPJ_TRUE;
  };
  SPRAT_CODEC(codec, opj_stream_set_user_data)(source.get(), &stream, nullptr);
  SPRAT_CODEC(codec, opj_stream_set_user_data_length)(source.get(), stream.file.size());
  SPRAT_CODEC(codec, opj_stream_set_read_function)(source.get(), read);
  SPRAT_CODEC(codec, opj_stream_set_skip_function)(source.get(), skip);
  SPRAT_CODEC(codec, opj_stream_set_seek_function)(source.get(), seek);
  return source;
}

}  // namespace

Tensor decode_tiff(std::string_view file, const Allocator& allocator) {
  static const Codec kCodec("libtiff.so.6", "libtiff6");
  Stream stream{file};
  const Owned<TIFF> tiff = open_tiff(kCodec, stream);
  expect_decoded(tiff != nullptr);
  uint32_t width = 0;
  uint32_t height = 0;
  SPRAT_CODEC(kCodec, TIFFGetField)(tiff.get(), TIFFTAG_IMAGEWIDTH, &width);
  SPRAT_CODEC(kCodec, TIFFGetField)(tiff.get(), TIFFTAG_IMAGELENGTH, &height);
  // The library would read a negative sample as a bright one.
  uint16_t format = SAMPLEFORMAT_UINT;
  SPRAT_CODEC(kCodec, TIFFGetField)(tiff.get(), TIFFTAG_SAMPLEFORMAT, &format);
  expect_decoded(format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID);
  Tensor pixels = canvas(height, width, 4, allocator);
  // The library would multiply the colours by an alpha that they are not yet multiplied by.
  uint16_t extras = 0;
  const uint16_t* meanings = nullptr;
  SPRAT_CODEC(kCodec, TIFFGetField)(tiff.get(), TIFFTAG_EXTRASAMPLES, &extras, &meanings);
  if (extras > 0 && meanings[0] == EXTRASAMPLE_UNASSALPHA) {
    const std::vector<uint16_t> multiplied(extras, EXTRASAMPLE_ASSOCALPHA);
    SPRAT_CODEC(kCodec, TIFFSetField)(tiff.get(), TIFFTAG_EXTRASAMPLES, extras, multiplied.data());
  }
  // The library mirrors, but never exchanges the axes. That is left to do afterwards, so for a
  // quarter turn it must mirror the other axis than it would.
  uint16_t stored = ORIENTATION_TOPLEFT;
  SPRAT_CODEC(kCodec, TIFFGetField)(tiff.get(), TIFFTAG_ORIENTATION, &stored);
  const bool is_turned = stored == ORIENTATION_RIGHTTOP || stored == ORIENTATION_LEFTBOT;
  expect_decoded(SPRAT_CODEC(kCodec, TIFFReadRGBAImageOriented)(
                     tiff.get(), width, height, pixels.data<uint32_t>(),
                     is_turned ? ORIENTATION_BOTRIGHT : ORIENTATION_TOPLEFT,
                     /*stop_on_error=*/1) != 0);
  return stored >= ORIENTATION_LEFTTOP ? transposed(pixels, allocator) : pixels;
}

Tensor decode_jpeg2000(std::string_view file, const Allocator& allocator) {
  static const Codec kCodec("libopenjp2.so.7", "libopenjp2-7");
  Stream stream{file};
  const Owned<opj_stream_t> source = open_jpeg2000(kCodec, stream);
  const Owned<opj_codec_t> decoder(
      SPRAT_CODEC(kCodec, opj_create_decompress)(file[0] == '\0' ? OPJ_CODEC_JP2 : OPJ_CODEC_J2K),
      SPRAT_CODEC(kCodec, opj_destroy_codec));
  opj_dparameters_t parameters;
  SPRAT_CODEC(kCodec, opj_set_default_decoder_parameters)(&parameters);
  expect_decoded(SPRAT_CODEC(kCodec, opj_setup_decoder)(decoder.get(), &parameters) != 0);
  opj_image_t* header = nullptr;
  const bool is_read =
      SPRAT_CODEC(kCodec, opj_read_header)(source.get(), decoder.get(), &header) != 0;
  const Owned<opj_image_t> image(header, SPRAT_CODEC(kCodec, opj_image_destroy));
  expect_decoded(is_read && image->numcomps > 0);
  Tensor pixels = canvas(image->comps[0].h, image->comps[0].w, 3, allocator);
  expect_decoded(SPRAT_CODEC(kCodec, opj_decode)(decoder.get(), source.get(), image.get()) != 0);
  expect_decoded(image->color_space <= OPJ_CLRSPC_GRAY);
  for (int channel = 0; channel < 3; ++channel) {
    const opj_image_comp_t& plane = image->comps[image->numcomps < 3 ? 0 : channel];
    expect_decoded(plane.data != nullptr && plane.prec == 8 && plane.sgnd == 0 &&
                   pixels.shape() == Shape{plane.h, plane.w, 3});
    for (size_t i = 0; i < size_t{plane.h} * plane.w; ++i) {
      pixels.data<uint8_t>()[3 * i + channel] = plane.data[i];
    }
  }
  return pixels;
}

}  // namespace sprat::ops::images
