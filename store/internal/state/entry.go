// Package state holds what the back ends' implementations of [store.State] share.
package state

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mcpgov/mcpgov/store"
)

// Never is the expiry of an entry that has none, in Unix milliseconds.
const Never = math.MaxInt64

// Check returns an error if an entry is outside the contract's limits. The error
// holds neither the key nor the value, which may be secret.
func Check(key string, value []byte) error {
	switch {
	case key == "" || len(key) > store.MaxKeySize:
		return fmt.Errorf("the key has %d bytes; use 1 to %d", len(key), store.MaxKeySize)
	case !utf8.ValidString(key) || strings.ContainsRune(key, 0):
		return errors.New("the key is not UTF-8 text without NUL; encode it, as in hex")
	case len(value) > store.MaxValueSize:
		return fmt.Errorf("the value has %d bytes; split it into parts of at most %d", len(value), store.MaxValueSize)
	}
	return nil
}

// NewVersion returns a random version. A counter would repeat after a restore.
func NewVersion() store.Version { return 1 + rand.N(store.Version(math.MaxInt64)) }

// Millis returns an expiry in Unix milliseconds.
func Millis(expires time.Time) int64 {
	if expires.IsZero() || expires.After(time.UnixMilli(Never)) {
		return Never
	}
	return expires.UnixMilli()
}

// Time reverses [Millis].
func Time(millis int64) time.Time {
	if millis == Never {
		return time.Time{}
	}
	return time.UnixMilli(millis).UTC()
}
