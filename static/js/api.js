const api = document.getElementById("api");

SwaggerUIBundle({
  domNode: api,
  url: api.dataset.schema,
  validatorUrl: null, // or it would send the schema's address to a public service
  requestInterceptor(request) {
    request.headers["X-CSRFToken"] = api.dataset.csrf;
    return request;
  },
});
