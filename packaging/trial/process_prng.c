/* Stands in for bcryptprimitives.dll, which Wine 8 lacks, and from which Rust's libraries take random bytes. */
#include <windows.h>
#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T count) { return RtlGenRandom(bytes, count); }
