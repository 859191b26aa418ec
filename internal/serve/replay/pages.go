package replay

import (
	"cmp"
	"context"
	"iter"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// Pages grow from the first size to the largest, as far as their payloads stay within pageBytes.
const (
	firstPage   = 32
	largestPage = 2048
	pageBytes   = 4 << 20
)

// Records yields those that match a query, newest first. It holds one page at a time, and
// nothing of the store's in between.
func Records(ctx context.Context, s payloadlog.Store, q payloadlog.Query) iter.Seq2[*payloadlog.Record, error] {
	return func(yield func(*payloadlog.Record, error) bool) {
		for q.Limit = firstPage; ; {
			page, next, err := s.Query(ctx, q)
			if err = cmp.Or(ctx.Err(), err); err != nil {
				yield(nil, err)
				return
			}
			size := 1
			for i := range page {
				if !yield(&page[i], nil) {
					return
				}
				for _, payload := range [...]*payloadlog.Payload{page[i].Request, page[i].Response} {
					if payload != nil {
						size += len(payload.Text)
					}
				}
			}
			if next == "" {
				return
			}
			q.After, q.Limit = next, max(1, min(largestPage, 2*q.Limit, int(int64(q.Limit)*pageBytes/int64(size))))
		}
	}
}
