package downstream

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"
)

func TestATokenOfUnknownLifeIsKeptOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slot, fetched := newTokenSlot(), 0
		after := func(wait time.Duration) string {
			time.Sleep(wait)
			token, err := slot.token(t.Context(), func() (*oauth2.Token, error) {
				fetched++
				return &oauth2.Token{AccessToken: strconv.Itoa(fetched)}, nil
			})
			require.NoError(t, err)
			return token
		}
		assert.Equal(t, []string{"1", "1", "2"}, []string{after(0), after(29 * time.Second), after(time.Second)})
	})
}
