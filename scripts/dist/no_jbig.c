/* Takes the place of JBIG-KIT, which Debian's libtiff calls but which is under the GPL. A TIFF file
 * with that compression is then refused. Every argument is ignored. */

enum { kNotImplemented = 7 << 4 }; /* JBG_EIMPL */

int jbg_newlen(void) { return kNotImplemented; }
int jbg_dec_in(void) { return kNotImplemented; }
const char* jbg_strerror(void) { return "JBIG is not supported"; }

void jbg_dec_init(void) {}
void jbg_dec_free(void) {}
void* jbg_dec_getimage(void) { return 0; }
unsigned long jbg_dec_getsize(void) { return 0; }
void jbg_enc_init(void) {}
void jbg_enc_out(void) {}
void jbg_enc_free(void) {}
