package downstream

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestALazyTimeoutRunsFromWhenItWasMade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, ctx := time.Now(), withLazyTimeout(t.Context(), time.Minute)
		defer ctx.cancel()
		time.Sleep(time.Second)
		<-ctx.Done()
		assert.Equal(t, time.Minute, time.Since(began))
		assert.ErrorIs(t, ctx.Err(), context.DeadlineExceeded)
	})
}

func TestALazyTimeoutCanBeCanceledBeforeOrAfterItIsAsked(t *testing.T) {
	asked, unasked := withLazyTimeout(t.Context(), time.Hour), withLazyTimeout(t.Context(), time.Hour)
	assert.NoError(t, asked.Err())
	for _, ctx := range []*lazyTimeout{asked, unasked} {
		ctx.cancel()
		assert.ErrorIs(t, ctx.Err(), context.Canceled)
	}
}
