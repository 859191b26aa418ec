package forward

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
)

const (
	// maxErrorText bounds, in bytes, what is logged of a sink's error.
	maxErrorText = 1024
	// grace is how long a sink has to return once its context has ended.
	grace = 250 * time.Millisecond
)

// deliver has the sink accept a batch. If it rejects that, each record goes as whole as the sink
// allows, so that no caller can hold up a tenant's records with one of its own.
func (f *Forwarder) deliver(ctx context.Context, batch []payloadlog.Record) error {
	if len(batch) == 0 {
		return nil
	}
	rejected, err := f.send(ctx, batch)
	switch half := len(batch) / 2; {
	case !rejected:
		return err
	case half > 0:
		if err := f.deliver(ctx, batch[:half:half]); err != nil {
			return err
		}
		return f.deliver(ctx, batch[half:])
	}
	for _, less := range lessOf(batch[0]) {
		if rejected, err = f.send(ctx, []payloadlog.Record{less}); !rejected {
			break
		}
	}
	if err == nil {
		f.log.Warn("mcpgov: a sink accepted only part of an audit record", "tenant", batch[0].Tenant, "executionId", batch[0].ExecutionID)
	}
	return err
}

// lessOf returns a record without its payloads, and then without any text that a caller chose.
func lessOf(r payloadlog.Record) [2]payloadlog.Record {
	if r.Request != nil {
		r.Request = &payloadlog.Payload{Size: r.Request.Size, Truncated: true}
	}
	if r.Response != nil {
		r.Response = &payloadlog.Payload{Size: r.Response.Size, Truncated: true}
	}
	bare := r
	bare.CorrelationID, bare.Subject, bare.Tool, bare.Endpoint, bare.Claims, bare.Provenance = "", "", "", "", nil, payloadlog.Provenance{}
	bare.Reason = "the sink rejected the rest; see the audit log"
	return [...]payloadlog.Record{r, bare}
}

// send gives the sink one batch. The sink is the host's, so it may panic or ignore its context,
// and its error may hold a secret.
func (f *Forwarder) send(ctx context.Context, batch []payloadlog.Record) (rejected bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if err := ctx.Err(); err != nil {
		return false, err
	}
	answered := make(chan error, 1)
	f.sending <- struct{}{}
	go func() {
		err := errors.New("the sink ended its goroutine")
		defer func() {
			if p := recover(); p != nil {
				err = fmt.Errorf("the sink panicked: %v", p)
			}
			<-f.sending
			answered <- err
		}()
		err = f.sink.Send(ctx, batch)
	}()
	select {
	case err = <-answered:
	case <-ctx.Done():
		select {
		case err = <-answered:
		case <-time.After(grace):
			err = fmt.Errorf("the sink has not answered: %w", ctx.Err())
		}
	}
	if err == nil {
		return false, nil
	}
	return errors.Is(err, payloadlog.ErrRejected), errors.New(f.redactor.Capture([]byte(err.Error()), maxErrorText).Text)
}
