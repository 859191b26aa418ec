package replay

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"sync"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// Pages grow from the first size to the largest, as far as their payloads stay within pageBytes.
const (
	firstPage   = 32
	largestPage = 2048
	pageBytes   = 4 << 20
)

// Records yields those that match a query, newest first. It reads the next page while it
// yields one, and holds nothing of the store's in between. No read outlasts the loop.
func Records(ctx context.Context, s payloadlog.Store, q payloadlog.Query) iter.Seq2[*payloadlog.Record, error] {
	return func(yield func(*payloadlog.Record, error) bool) {
		var reader sync.WaitGroup
		defer reader.Wait()
		ctx, stop := context.WithCancel(ctx)
		defer stop()

		var err error
		pages := make(chan []payloadlog.Record)
		reader.Go(func() {
			defer close(pages)
			err = readPages(ctx, s, q, pages)
		})
		for page := range pages {
			for i := range page {
				if !yield(&page[i], nil) {
					return
				}
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

func readPages(ctx context.Context, s payloadlog.Store, q payloadlog.Query, pages chan<- []payloadlog.Record) (err error) {
	defer func() {
		if r := recover(); r != nil { // On this goroutine, a host's store would end the process.
			err = fmt.Errorf("the store panicked: %v", r)
		}
	}()
	for q.Limit = firstPage; ; {
		page, next, err := s.Query(ctx, q)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		size := 1
		for i := range page {
			for _, payload := range [...]*payloadlog.Payload{page[i].Request, page[i].Response} {
				if payload != nil {
					size += len(payload.Text)
				}
			}
		}
		select {
		case pages <- page:
		case <-ctx.Done():
			return ctx.Err()
		}
		if next == "" {
			return nil
		}
		q.After, q.Limit = next, max(1, min(largestPage, 2*q.Limit, int(int64(q.Limit)*pageBytes/int64(size))))
	}
}
