ARG NGINX=1.27
FROM public.ecr.aws/nginx/nginx:${NGINX}-alpine
COPY index.html /usr/share/nginx/html/
