/* Stands in for WinRT's UISettings, which Wine 8 lacks, and without which Qt aborts on asking for the theme's colours.
   Beside COM's first three, Qt calls only the seventh method of the factory and of the settings. */
#include <stdint.h>

enum { OK, BACKGROUND = 0, FOREGROUND, METHODS = 7 };
struct object { const void *const *methods; };

static long query_interface(struct object *self, const void *wanted, struct object **found) {
    *found = self;
    return OK;
}

static long references(struct object *self) { return 1; }

static long get_colour(struct object *self, int role, uint8_t argb[4]) {
    argb[0] = 255;
    argb[1] = argb[2] = argb[3] = role == BACKGROUND ? 255 : role == FOREGROUND ? 0 : 128;
    return OK;
}

static const void *const settings_methods[METHODS] = {query_interface, references, references, [6] = get_colour};
static struct object settings = {settings_methods};

static long activate(struct object *self, struct object **made) { return query_interface(&settings, 0, made); }

static const void *const factory_methods[METHODS] = {query_interface, references, references, [6] = activate};
static struct object factory = {factory_methods};

__declspec(dllexport) long DllGetActivationFactory(const void *name, struct object **found) {
    return query_interface(&factory, 0, found);
}
