package intake_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/portal/internal/intake"
	"github.com/mcpgov/mcpgov/portal/internal/refusal"
	"github.com/mcpgov/mcpgov/registry/access"
)

func read(in *intake.Intake, actor string, size int, limit int64) (done func(), err error) {
	r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(strings.Repeat("a", size)))
	_, done, err = in.Read(httptest.NewRecorder(), r, access.Actor{Name: actor}, limit)
	return done, err
}

func TestLargeBodiesTakeTurnsAndNoActorHasThemAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, working := intake.New(), make(chan string, 10)
		var group sync.WaitGroup
		finish := make(chan struct{})
		for _, actor := range []string{"ann", "ann", "ann", "bob", "eve"} {
			group.Go(func() {
				done, err := read(in, actor, 1<<20, intake.MaxBody)
				assert.NoError(t, err)
				working <- actor
				<-finish
				done()
			})
			synctest.Wait()
		}
		require.Len(t, working, 2)
		assert.Equal(t, []string{"ann", "bob"}, []string{<-working, <-working})
		finish <- struct{}{}
		assert.Equal(t, "eve", <-working)
		close(finish)
		group.Wait()
	})
}

func TestABodyThatGetsNoTurnIsToldSoAndASmallOneNeedsNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := intake.New()
		for range 4 {
			_, err := read(in, "ann", 100, intake.MaxDescription)
			require.NoError(t, err)
		}
		_, err := read(in, "ann", 100, intake.MaxDescription)
		var busy *refusal.Refusal
		require.ErrorAs(t, err, &busy)
		assert.Equal(t, http.StatusServiceUnavailable, busy.Status)

		_, err = read(in, "ann", 100, intake.MaxBody)
		assert.NoError(t, err)
	})
}
