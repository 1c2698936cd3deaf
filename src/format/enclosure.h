/* A pickle or a trace holds only a timeline, so an export in either format also encloses the snapshot that it was made
 * from. That takes two keys, which other tools ignore:
 *
 *     first   ENCLOSURE_NOTICE_KEY   ENCLOSURE_NOTICE, then the size of the tail in decimal
 *     last    ENCLOSURE_KEY          a checksum, the snapshot in base64, and a full stop
 *
 * The tail is all of the file from the checksum on. The checksum is the CRC-32 of the whole file with zeroes for its
 * own digits, in hexadecimal. So an export that has been edited is never taken for the run that it came from. */
#pragma once

#define ENCLOSURE_NOTICE_KEY "memprof_export"
#define ENCLOSURE_NOTICE "memprof snapshot in the last bytes: "
#define ENCLOSURE_KEY "memprof_snapshot"

enum {
    ENCLOSURE_NOTICE_REACH = 256, /* the notice starts within this many bytes */
    ENCLOSURE_CHECKSUM_DIGITS = 8,
};
