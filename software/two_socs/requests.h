/* What the firmware can ask of the bench: a request in bits 15:8, and its argument below. */

#ifndef REQUESTS_H
#define REQUESTS_H

enum request {
    REQUEST_PRINT, /* The argument is a character. */
    REQUEST_EXIT,  /* The argument is 0 if all went well. */
    REQUEST_CABLE  /* The argument is an `enum cable`, for both directions. */
};

enum cable { CABLE_OUT, CABLE_CLEAN, CABLE_NOISY };

#endif
