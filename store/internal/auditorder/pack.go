package auditorder

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// A packed write is five decimal numbers, each with a space after it, and then the bytes of
// its execution ID and of its seal. The numbers are its time in Unix nanoseconds, 1 if it is
// an intent, 1 if it replaces one, and the two lengths. The triggers write the same, with
// functions that any SQLite has.

var errDamaged = errors.New("its writes are damaged")

func pack(b []byte, w *payloadlog.Write) []byte {
	for _, n := range [...]int64{w.Time.UnixNano(), bit(w.Intent), bit(w.Replaces), int64(len(w.ExecutionID)), int64(len(w.Seal))} {
		b = append(strconv.AppendInt(b, n, 10), ' ')
	}
	return append(append(b, w.ExecutionID...), w.Seal...)
}

func bit(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

// unpack appends writes, which have no positions.
func unpack(writes []payloadlog.Write, packed string) (_ []payloadlog.Write, err error) {
	for packed != "" {
		var numbers [5]int64
		for i := range numbers {
			var digits string
			digits, packed, _ = strings.Cut(packed, " ")
			if numbers[i], err = strconv.ParseInt(digits, 10, 64); err != nil {
				return nil, errDamaged
			}
		}
		id, seal := numbers[3], numbers[4]
		if id < 0 || seal < 0 || seal > int64(len(packed))-id {
			return nil, errDamaged
		}
		writes = append(writes, payloadlog.Write{
			Time: time.Unix(0, numbers[0]).UTC(), Intent: numbers[1] == 1, Replaces: numbers[2] == 1,
			ExecutionID: packed[:id], Seal: packed[id : id+seal],
		})
		packed = packed[id+seal:]
	}
	return writes, nil
}
