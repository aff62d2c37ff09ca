export const model = () => ({title:"Model",content:[]});
