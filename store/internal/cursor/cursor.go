// Package cursor marks a place in a list of audit records or of documents.
package cursor

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"math"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A Position is a record's place among its tenant's. It outlives the record,
// so appending and pruning never shift a page.
type Position struct {
	Nanos       int64
	ExecutionID string
}

// Of returns the position of r.
func Of(r *payloadlog.Record) Position {
	return Position{Nanos(r.Time), r.ExecutionID}
}

// Compare orders positions from oldest to newest.
func (p Position) Compare(q Position) int {
	return cmp.Or(cmp.Compare(p.Nanos, q.Nanos), cmp.Compare(p.ExecutionID, q.ExecutionID))
}

// String returns the position as a URL-safe cursor. Its checksum tells a cursor
// from a typing mistake; it grants nothing, so it need not be a signature.
func (p Position) String() string {
	b := binary.BigEndian.AppendUint64(make([]byte, 4), uint64(p.Nanos))
	b = append(b, p.ExecutionID...)
	binary.BigEndian.PutUint32(b, crc32.ChecksumIEEE(b[4:]))
	return base64.RawURLEncoding.EncodeToString(b)
}

// Parse reverses [Position.String]. Its error is a [problem.List].
func Parse(cursor string) (Position, error) {
	b, err := base64.RawURLEncoding.Strict().DecodeString(cursor)
	if err != nil || len(b) < 12 || binary.BigEndian.Uint32(b) != crc32.ChecksumIEEE(b[4:]) {
		return Position{}, problem.List{{
			Path:    "after",
			Message: "is not a cursor from this store; pass the one returned with the previous page, or none for the first",
		}}
	}
	return Position{int64(binary.BigEndian.Uint64(b[4:])), string(b[12:])}, nil
}

// Nanos is t.UnixNano, except that a time it cannot express, such as a query's
// bound in the year 9999, becomes the nearest one that it can.
func Nanos(t time.Time) int64 {
	switch {
	case t.Before(time.Unix(0, math.MinInt64)):
		return math.MinInt64
	case t.After(time.Unix(0, math.MaxInt64)):
		return math.MaxInt64
	}
	return t.UnixNano()
}
