package payloadlog_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/payloadlog"
)

func TestSecretNamesAreFoundInAnyCaseAndCompound(t *testing.T) {
	for name := range strings.FieldsSeq(`password PASSWORD pAsSwOrD pass_word Pass-Word dbPassword dbpassword
		db.password password2 passwords password_confirmation newPasswordAgain user[password] passwd pwd user_pass
		passphrase secret client_secret clientSecret CLIENTSECRET secretAccessKey secret_key_base secret_id
		X-Api-Key apiKey APIKey api_keys apikey Ocp-Apim-Subscription-Key privateKey private_key_pem
		token access_token accesstoken refreshToken id_token X-Auth-Token tokenValue token_b64 access_tokens
		developer_token async_token page_access_token Authorization Proxy-Authorization auth credentials
		Cookie Set-Cookie JSESSIONID session_id connectionString pin pinCode otp cvv jwt X-Amz-Signature`) {
		assert.True(t, payloadlog.Redactor{}.Secret(name), name)
	}
}

func TestNamesThatOnlyLookSecretAreLeft(t *testing.T) {
	for name := range strings.FieldsSeq(`max_tokens maxTokens MAX_TOKENS max_output_tokens total_tokens
		next_page_token nextPageToken nextpagetoken pageToken NextToken continuationToken continuation_token
		NextContinuationToken x-ms-continuation-token syncToken token_count token_type tokenType token_endpoint
		token_usage tokenizer author authors authority authorized authorId secretary passenger bypass compass
		spin shipping key keyword primary_key sort_key public_key api_key_id secretName password_length
		passwordChangedAt authorization_url design id name value - 7`) {
		assert.False(t, payloadlog.Redactor{}.Secret(name), name)
	}
	assert.False(t, payloadlog.Redactor{}.Secret(""))
}

func TestAddedFieldsMatchWholeWordsAtTheEndOfAName(t *testing.T) {
	r := payloadlog.Redactor{}.With(payloadlog.Rules{Fields: []string{"ssn", "cust_no", "Contraseña", "line1", "", "--"}})
	for name, want := range map[string]bool{
		"ssn": true, "SSN": true, "customerSSN": true, "customer.ssn": true, "ssn2": true,
		"custNo": true, "CUST-NO": true, "CONTRASEÑA": true, "line_1": true, "password": true,
		"issn": false, "no": false, "line2": false, "title": false,
	} {
		assert.Equal(t, want, r.Secret(name), name)
	}
}
