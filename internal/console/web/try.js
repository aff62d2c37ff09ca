export const tryIt = () => ({title:"Try",content:[]});
